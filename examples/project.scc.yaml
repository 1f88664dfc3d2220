# yaml-language-server: $schema=../schemas/project.schema.json
additional_plugins:
  - migrations@company
session:
  timeout_hours: 6
safety_net:
  protected_branches: [staging]

# These two widen access, so each developer approves them with `scc trust`.
allowed_hosts:
  - assets.example.com
dev_environment:
  commands:
    seed:
      argv: [make, seed]
      description: Fill the development database
