"""The GRU branches and their recurrence."""
