doppel_add_original(mmo original/mmo.asm original/listing.inc)
