"""One module per command. Each defines `command`, and its name is the command's name."""
