"""Commands that check something: an installation, a module, a policy's speed, scenarios."""
