---
# With true, nothing new is placed on this host. What runs there stays.
lab_out_of_service: false

# The UUIDs of cards that are not to be handed out, as nvidia-smi -L prints them.
lab_gpus_out_of_service: []
