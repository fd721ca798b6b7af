#ifndef ALLOW_H
#define ALLOW_H

/* Let the control group of a process open these minor numbers of DEVICE_MAJOR. Exits on failure. */
void allow_devices(int pid, const unsigned *minors, unsigned count);

#endif
