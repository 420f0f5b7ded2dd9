"""Where each statement stands, what is said around it, and what is in force there."""
