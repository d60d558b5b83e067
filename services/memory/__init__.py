"""The facts that users have told."""
