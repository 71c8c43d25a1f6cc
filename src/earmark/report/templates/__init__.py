"""The pages' templates. As a package, they count among the code of whatever imports them."""
