package main

import (
	"k8s.io/apimachinery/pkg/api/resource"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
)

// engine is how to run one kind of server.
type engine struct {
	image            string
	args             []string
	port             int32
	dataFolder       string
	passwordVariable string
	defaultStorage   resource.Quantity
	minStorage       resource.Quantity
}

var engines = map[v1.Engine]engine{
	v1.Postgres: {
		image: "postgres:17", port: 5432, dataFolder: "/var/lib/postgresql/data", passwordVariable: "POSTGRES_PASSWORD",
		defaultStorage: resource.MustParse("10Gi"), minStorage: resource.MustParse("1Gi"),
	},
	v1.MySQL: {
		image: "mysql:8.4", port: 3306, dataFolder: "/var/lib/mysql", passwordVariable: "MYSQL_ROOT_PASSWORD",
		defaultStorage: resource.MustParse("10Gi"), minStorage: resource.MustParse("1Gi"),
	},
	v1.Redis: {
		image: "redis:8", port: 6379, dataFolder: "/data", passwordVariable: "REDIS_PASSWORD",
		args:           []string{"redis-server", "--appendonly", "yes", "--requirepass", "$(REDIS_PASSWORD)"},
		defaultStorage: resource.MustParse("1Gi"), minStorage: resource.MustParse("64Mi"),
	},
}
