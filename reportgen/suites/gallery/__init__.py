"""Folders of pictures: what they show, how many sources they have, and what is known of where they came from."""
