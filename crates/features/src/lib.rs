//! Has no code. Cargo picks a dependency's features from the packages being built, so `-p` and `--workspace` would
//! each compile `aws-sdk-ec2` anew. Naming the union here makes every way of calling cargo share one build.
//! A house-rule test in `xtask` says what to add when a new dependency changes the union.
