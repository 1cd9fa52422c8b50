"""The bridge to LINE's Java jar. Importing it starts no JVM, and it never downloads anything."""

from pyline.java.from_jar import from_java
from pyline.java.jvm import Java, JavaError, JavaUnavailableError, start
from pyline.java.solving import solve
from pyline.java.to_jar import to_java

__all__ = ["Java", "JavaError", "JavaUnavailableError", "from_java", "solve", "start", "to_java"]
