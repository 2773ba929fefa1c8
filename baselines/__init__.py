"""The methods that MCNN is compared with: published errors, and classifiers that run here."""
