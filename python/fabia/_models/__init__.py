"""The trained model classes."""
