"""The commands: flags in, printing out."""
