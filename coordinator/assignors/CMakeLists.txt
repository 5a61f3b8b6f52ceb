# Pure functions that the SDK and the coordinator share.
baton_library(baton_assignors
  FOLDERS .
  MAY_INCLUDE base proto coordinator/assignors
  LINKS baton_proto)
