# The checker follows reflection into the garbage collector, and takes its goroutines for the caller's.
decls:
  encoding/json.Unmarshal: false
