"""An owner takes a node back, and the guest loses nothing: ./run demo."""
