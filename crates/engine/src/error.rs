//! AWS's errors, sorted by what to do about them. This is the only place that knows their codes.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Retry: too many calls.
    Throttled,
    /// Retry: the call was not carried out.
    Unavailable,
    /// The call may or may not have been carried out.
    Uncertain,
    /// Wait: something that it names is not visible or not ready.
    NotYet,
    /// Wait: something still uses the resource.
    Blocked,
    /// Look again: AWS is not as the plan assumed.
    Conflict,
    /// Look again: the token made a resource that we have not seen.
    TokenMismatch,
    /// Do nothing: the run was stopped, and the call was never sent.
    Cancelled,
    Denied,
    Quota,
    Credentials,
    /// AWS will never accept it.
    Invalid,
}

impl Class {
    pub fn needs_a_person(self) -> bool {
        matches!(
            self,
            Self::Denied | Self::Quota | Self::Credentials | Self::Invalid
        )
    }

    /// Whether a listing with fewer keys could succeed. Splitting one for any other error would add to AWS's load
    /// just when it cannot take more.
    pub(crate) fn may_be_due_to_a_key(self) -> bool {
        match self {
            Self::Denied
            | Self::Invalid
            | Self::Quota
            | Self::NotYet
            | Self::Blocked
            | Self::Conflict => true,
            Self::Throttled
            | Self::Unavailable
            | Self::Uncertain
            | Self::Credentials
            | Self::TokenMismatch
            | Self::Cancelled => false,
        }
    }

    fn of(code: &str, message: &str) -> Self {
        match code {
            "RequestLimitExceeded"
            | "Throttling"
            | "ThrottlingException"
            | "RequestThrottled"
            | "SlowDown"
            | "TooManyRequestsException"
            | "TooManyUpdates"
            | "PriorRequestNotComplete" => Self::Throttled,
            "Unavailable"
            | "ServiceUnavailable"
            | "ConcurrentTagAccess"
            | "OperationAborted"
            | "DependencyThrottle"
            | "InsufficientInstanceCapacity"
            | "InsufficientHostCapacity"
            | "InsufficientCapacity" => Self::Unavailable,
            "InternalError"
            | "InternalFailure"
            | "InternalServerError"
            | "InternalServiceError"
            | "ServerInternal"
            | "RequestTimeout" => Self::Uncertain,
            "UnauthorizedOperation"
            | "AccessDenied"
            | "AccessDeniedException"
            | "OptInRequired"
            | "Blocked" => Self::Denied,
            "AuthFailure"
            | "ExpiredToken"
            | "ExpiredTokenException"
            | "RequestExpired"
            | "InvalidClientTokenId"
            | "SignatureDoesNotMatch"
            | "UnrecognizedClientException"
            | "InvalidAccessKeyId" => Self::Credentials,
            "DependencyViolation"
            | "ResourceInUse"
            | "InvalidIPAddress.InUse"
            | "InvalidGroup.InUse"
            | "InvalidHost.Occupied" => Self::Blocked,
            "IdempotentParameterMismatch" => Self::TokenMismatch,
            "InvalidPermission.NotFound"
            | "InvalidRoute.NotFound"
            | "InvalidSubnet.Conflict"
            | "CidrConflict"
            | "RouteAlreadyExists"
            | "Resource.AlreadyAssociated"
            | "Gateway.NotAttached"
            | "BucketAlreadyOwnedByYou"
            | "TargetGroupAssociationLimit" => Self::Conflict,
            // These name something of the user's, which no write of ours is about to make.
            "InvalidKeyPair.NotFound"
            | "InvalidAMIID.NotFound"
            | "InvalidPublicIpv4PoolID.NotFound"
            | "InvalidPlacementGroup.Unknown"
            | "InvalidIpamPoolId.NotFound" => Self::Invalid,
            "IncorrectState"
            | "IncorrectInstanceState"
            | "InvalidSecurityGroup"
            | "InvalidSubnet"
            | "InvalidTarget"
            | "InvalidInstance"
            | "NoSuchBucket"
            | "NoSuchKey"
            | "ResourceNotFoundException" => Self::NotYet,
            "InvalidParameterValue" if message.contains("Invalid IAM Instance Profile") => {
                Self::NotYet
            }
            "InvalidParameterValue" if message.contains("already has an internet gateway") => {
                Self::Conflict
            }
            "InvalidParameterValue" if message.contains("Use CreateRoute instead") => {
                Self::Conflict
            }
            "InsufficientAddressCapacity"
            | "InsufficientFreeAddressesInSubnet"
            | "MaxSpotInstanceCountExceeded" => Self::Quota,
            _ if code.ends_with("NotFound") => Self::NotYet,
            _ if code.ends_with(".Duplicate") || code.starts_with("Duplicate") => Self::Conflict,
            _ if code.contains("LimitExceeded") || code.starts_with("TooMany") => Self::Quota,
            _ => Self::Invalid,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub class: Class,
    /// Empty if AWS gave no answer.
    pub code: String,
    pub message: String,
}

impl Error {
    /// An answer of AWS's.
    pub fn aws(code: &str, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            class: Class::of(code, &message),
            code: code.to_owned(),
            message,
        }
    }

    pub fn new(class: Class, message: impl Into<String>) -> Self {
        Self {
            class,
            code: String::new(),
            message: message.into(),
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code.contains("NotFound") || self.code.starts_with("NoSuch")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.code.is_empty() {
            f.write_str(&self.message)
        } else {
            write!(f, "{}: {}", self.code, self.message)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_that_look_alike_are_told_apart() {
        let classes = [
            ("RequestLimitExceeded", Class::Throttled),
            ("VpcLimitExceeded", Class::Quota),
            ("TooManyRequestsException", Class::Throttled),
            ("TooManyLoadBalancers", Class::Quota),
            ("InvalidGroup.NotFound", Class::NotYet),
            ("InvalidPermission.NotFound", Class::Conflict),
            ("InvalidKeyPair.NotFound", Class::Invalid),
            ("InvalidPermission.Duplicate", Class::Conflict),
            ("SomethingNew", Class::Invalid),
        ];
        for (code, class) in classes {
            assert_eq!(Error::aws(code, "").class, class, "{code}");
        }
    }
}
