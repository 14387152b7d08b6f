"""What picks are chosen from. Each kind of source gives the objective that reads it."""
