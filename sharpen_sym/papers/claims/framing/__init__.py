"""What a lone claim and its assumptions mean, as terms and facts."""
