"""The kinds and sources of requested certificates."""

from trimtab.resources.certificates import discovery
from trimtab.resources.certificates.certificate import Certificate
from trimtab.resources.certificates.issuance import Issuance
from trimtab.resources.certificates.lookups import own_zones
from trimtab.resources.certificates.validation import ValidationRecord
from trimtab.resources.family import Drift, Family

CERTIFICATES = Family(
    kinds=(Certificate, ValidationRecord, Issuance),
    sources=(discovery.Certificates, discovery.ValidationRecords),
    finders={"own_zone": own_zones},
    drift={
        Certificate: Drift({"acm": "DeleteCertificate RemoveTagsFromCertificate"}),
        ValidationRecord: Drift({"route53": "ChangeResourceRecordSets"}),
        Issuance: Drift({"acm": "DeleteCertificate"}),
    },
)
