tosca_definitions_version: tosca_simple_yaml_1_3
imports: [types.yaml]

node_types:
  WebEnvironment:
    derived_from: tosca.nodes.Root
    properties:
      domain: {type: string}
    capabilities:
      php: {type: PhpRuntime}
      sql: {type: SqlRuntime}
