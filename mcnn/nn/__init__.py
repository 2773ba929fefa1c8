"""Networks and their layers. Nothing here touches a file."""

from mcnn.nn.threads import start_pool

# Before any kernel is defined, since defining one can start the pool unguarded.
start_pool()
