"""The protocol between the bench and its modules: messages, the link and the module host."""
