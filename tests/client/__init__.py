"""The client as users get it: the npm package, with real tools and other clients."""
