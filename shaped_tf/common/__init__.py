"""What is not particular to headlines: options, commands, storage, errors and the runtime."""
