"""What the commands share: flags, logging and exits."""
