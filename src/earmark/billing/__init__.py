"""What a plan would cost, what may be spent on it, and what each answer cost."""
