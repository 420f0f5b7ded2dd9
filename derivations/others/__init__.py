"""Numbers that others have published, reproduced with the public interface alone."""
