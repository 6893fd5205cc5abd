//! A security configuration.

use serde_json::Value;

use crate::{
    rules::{self, Refusal},
    time::Time,
};

const S3_ENCRYPTION_MODES: [&str; 4] = ["SSE-S3", "SSE-KMS", "CSE-KMS", "CSE-Custom"];

pub(crate) struct SecurityConfiguration {
    /// The document, byte for byte as it was sent.
    pub(crate) text: String,
    pub(crate) created: Time,
    /// Whether it turns on runtime roles or IAM Identity Center.
    pub(crate) has_runtime_identities: bool,
    /// Whether it turns on runtime roles, so that each added step must name one.
    pub(crate) has_runtime_roles: bool,
    pub(crate) encrypts_in_transit: bool,
    /// Whether it may have EMRFS reach S3 with other roles than the instance profile's.
    pub(crate) maps_roles_for_s3: bool,
    /// Whether a world has only named it. It is then taken to allow whatever it is needed for.
    pub(crate) is_from_world: bool,
}

impl SecurityConfiguration {
    pub(super) fn from_world(created: Time) -> Self {
        Self {
            text: "{}".to_owned(),
            created,
            has_runtime_identities: false,
            has_runtime_roles: false,
            encrypts_in_transit: false,
            maps_roles_for_s3: true,
            is_from_world: true,
        }
    }

    pub(crate) fn parse(text: String, created: Time) -> Result<Self, Refusal> {
        let Ok(document @ Value::Object(_)) = serde_json::from_str(&text) else {
            return Err(rules::SECURITY_CONFIGURATION_MALFORMED.refusal());
        };
        let encryption = &document["EncryptionConfiguration"];
        let s3 = &encryption["AtRestEncryptionConfiguration"]["S3EncryptionConfiguration"];
        if let Some(bucket_overrides) = s3["Overrides"].as_array() {
            for bucket in bucket_overrides {
                check_s3_encryption(bucket)?;
            }
        }
        check_s3_encryption(s3)?;

        let authorization = &document["AuthorizationConfiguration"];
        let iam = &authorization["IAMConfiguration"];
        let identity_center =
            &document["AuthenticationConfiguration"]["IdentityCenterConfiguration"];
        let has_runtime_roles = iam["EnableApplicationScopedIAMRole"] == true;
        Ok(Self {
            text,
            created,
            has_runtime_roles,
            has_runtime_identities: has_runtime_roles
                || identity_center["EnableIdentityCenter"] == true,
            encrypts_in_transit: encryption["EnableInTransitEncryption"] == true,
            maps_roles_for_s3: authorization["EmrFsConfiguration"].is_object()
                || authorization["RangerConfiguration"].is_object(),
            is_from_world: false,
        })
    }
}

fn check_s3_encryption(settings: &Value) -> Result<(), Refusal> {
    let Some(mode) = settings["EncryptionMode"].as_str() else {
        return Ok(());
    };
    if !S3_ENCRYPTION_MODES.contains(&mode) {
        return Err(rules::SECURITY_CONFIGURATION_MODE.refusal_with([&mode]));
    }
    let lacks_key = settings["AwsKmsKey"].as_str().is_none_or(str::is_empty);
    rules::SECURITY_CONFIGURATION_KEY.refuse_if(mode.ends_with("KMS") && lacks_key)
}
