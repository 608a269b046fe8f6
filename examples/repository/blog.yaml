tosca_definitions_version: tosca_simple_yaml_1_3
imports: [types.yaml]

topology_template:
  inputs:
    site: {type: string, default: blog.example}
    cpus: {type: integer, default: 2}
  node_templates:
    blog:
      type: PhpApp
      requirements: [php: web, sql: maria]
    web:
      type: PhpServer
      properties:
        domain: {get_input: site}
      requirements: [host: front]
    maria:
      type: MariaDb
      requirements: [host: back]
    front:
      type: tosca.nodes.Compute
    back:
      type: tosca.nodes.Compute
      capabilities:
        host:
          properties:
            num_cpus: {get_input: cpus}
