"""What knows no model. Every command imports it, and so gets these settings."""

import atexit
import gc

# Libraries and lexicons are millions of objects that stay. Walking them was a third of a short job's time.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
