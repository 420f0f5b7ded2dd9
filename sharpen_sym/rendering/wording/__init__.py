"""What every kind of report says alike."""
