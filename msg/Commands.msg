# Command words. AE reports them in Recall.command and does not associate them with any stream.

string[] words
