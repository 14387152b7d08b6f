"""Answers in words: their numbers, their order, and the batteries that share them."""
