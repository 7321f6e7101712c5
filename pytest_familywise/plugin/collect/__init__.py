"""From markers to plans, and what each test is passed."""
