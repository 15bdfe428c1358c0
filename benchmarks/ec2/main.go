// Command ec2 lists the instances of an account: a small program with a very large dependency.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

func main() {
	region := flag.String("region", "us-east-1", "the region whose instances are listed")
	flag.Parse()
	ctx := context.Background()
	settings, err := config.LoadDefaultConfig(ctx, config.WithRegion(*region))
	if err != nil {
		log.Fatal(err)
	}
	pages := ec2.NewDescribeInstancesPaginator(ec2.NewFromConfig(settings), &ec2.DescribeInstancesInput{})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			log.Fatal(err)
		}
		for _, reservation := range page.Reservations {
			for _, instance := range reservation.Instances {
				fmt.Println(aws.ToString(instance.InstanceId), instance.InstanceType)
			}
		}
	}
}
