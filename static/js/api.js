const reference = document.getElementById("reference");

// Without `validatorUrl: null`, Swagger UI would send the schema's address to a service of its makers.
SwaggerUIBundle({ domNode: reference, url: reference.dataset.schema, validatorUrl: null, deepLinking: true });
