"""The geometry behind the finishing controls: lips, lids, eyeballs and jaw on any head."""
