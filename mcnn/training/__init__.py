"""The fit loop and the cross-validated search. Nothing here touches a file."""
