tosca_definitions_version: tosca_simple_yaml_1_3
imports: [types.yaml]

topology_template:
  node_templates:
    wiki:
      type: PhpApp
      requirements: [php: bundle, sql: bundle]
    bundle:
      type: Bundle
      properties:
        domain: wiki.example
      requirements: [host: vm]
    vm:
      type: tosca.nodes.Compute
