"""Benchmarks that run on a test host, with the code that gpu_host installed. Each `measure` returns figures by name."""
