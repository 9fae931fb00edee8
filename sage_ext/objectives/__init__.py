"""KL terms, advantages and returns. Pure torch."""
