# This project's settings for scc. `scc config explain` shows their effect.

# Plugins from the marketplaces that your organisation or team has defined.
additional_plugins: []

# Restrictions apply at once.
# network_policy: web-egress-enforced
# session:
#   timeout_hours: 4
# safety_net:
#   protected_branches: [main]

# What widens access applies once each developer has approved this file with `scc trust`.
# allowed_hosts:
#   - mirror.example.com
# environment:
#   toolchains: [node@24]
#   setup: [npm ci]
#   private_directories: [node_modules]
#   ports: [3000]
#   masked_paths: [.env]
# additional_mcp_servers:
#   - name: docs
#     type: http
#     url: https://docs.example.com/mcp
# dev_environment:
#   commands:
#     test:
#       argv: [make, test]
