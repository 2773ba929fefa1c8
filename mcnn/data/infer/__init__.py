"""The only place that guesses, and it asks when unsure.

A role is taken from the user's keys, then from training's Schema, then where a name and the
contents agree, or the contents allow one reading. Otherwise the error gives the keys to paste.
"""
