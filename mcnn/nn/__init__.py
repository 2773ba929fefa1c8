"""Networks and their layers. Nothing here touches a file."""
