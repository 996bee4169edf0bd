"""The parts of `Client` that ask a project's functions for something, by subject."""
