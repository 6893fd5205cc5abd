# yaml-language-server: $schema=../schemas/world.json
# The default world: whatever is well formed exists, and nothing runs out.
{}
