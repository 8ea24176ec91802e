"""Training on several devices or machines: strategies, roles and watchdogs."""
