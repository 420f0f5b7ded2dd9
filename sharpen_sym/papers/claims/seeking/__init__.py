"""Small worlds that meet the assumptions, and the hunt for one in which the claim fails."""
