"""The counterpart of the Java package `jline.api`."""
