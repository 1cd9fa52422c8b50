"""The bridge to LINE's Java jar. Importing it starts no JVM, and it never downloads anything."""

from pyline.java.jvm import Java, JavaUnavailableError, start

__all__ = ["Java", "JavaUnavailableError", "start"]
